"""What a control state chooses among, in the order of the network's outputs."""

DIRECTIONS = ("left", "right", "front", "behind")

# For each step
MATCHES = ("all", "any", "remembered")
"""How objects must fit the stated values. The last also lets pass a value that they were said to have."""
SCOPES = ("nothing", "scene", "focus", "group", "anchor", "ones", "untouched", *DIRECTIONS, "several")
RELATIONS = (*DIRECTIONS, *(f"adjacent {side}" for side in DIRECTIONS), "same", "different", "apart", "among")
LINKS = ("none", *((back, relation) for back in (1, 2) for relation in RELATIONS), "between", "either")
"""A relation to what was found one or two steps back, or to both."""
ORDERS = ("none", *DIRECTIONS, "central", "nearest", "farthest", "familiar", "familiar_one", "recent")
OTHERS = -1
RANKS = (0, 1, 2, OTHERS)
SINGULAR = (False, True)
STEP_OPTIONS = (MATCHES, SCOPES, LINKS, ORDERS, RANKS, SINGULAR)

# For the turn
OPERATIONS = (
    *("value", "majority", "agree", "count", "exist", "verify", "side"),
    *("more", "fewer", "exactly", "at_least", "state", "hint", "outside"),
    *("variety", "distinct", "differ", "most"),
)
MAX_NUMBER = 12
NUMBERS = (*range(MAX_NUMBER + 1), None)
"""The number that a question names, as in "are there more than three?"."""
