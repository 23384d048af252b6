"""From a recogniser's confidence to equation 1's p."""


def chance_of(confidence: float, confidence_odds: float) -> float:
    """Its odds are multiplied, so 0 and 1 stay exact.

    Recognisers doubt many right words, and even a wrong one mostly resembles what was said.
    """
    weighted = confidence * confidence_odds
    return weighted / (weighted + (1 - confidence))
