"""Each vendor's messages, shaped as its documentation shows them, through a real server."""

import json
import random
from types import SimpleNamespace

import pytest
from google.protobuf import descriptor_pb2, json_format, message_factory

from deixis.adapters import AWS, AssemblyAI, Azure, Deepgram, Google, Vosk, base
from deixis.schemas import End
from tests.service.talk import TABLE, assert_same_scores, fresh_scores


def scored(text, word_key, confidence_key="confidence"):
    """ "red@0.5 cube" as a vendor's list of words."""
    pairs = (word.partition("@")[::2] for word in text.split())
    return [{word_key: word} | ({confidence_key: float(p)} if p else {}) for word, p in pairs]


def plain(text):
    return " ".join(entry["word"] for entry in scored(text, "word"))


def google_result(text, final=False, **fields):
    return {"alternatives": [{"transcript": text, **fields}], **({"isFinal": True} if final else {})}


def google(text, final=False, **fields):
    return {"results": [google_result(text, final, **fields)]}


def deepgram(text, final=False, pause=None, **fields):
    alternative = {"transcript": plain(text), "words": scored(text, "word")}
    flags = {"is_final": final, "speech_final": final if pause is None else pause}
    return {"type": "Results", "channel": {"alternatives": [alternative]}, **flags, **fields}


def utterance_end(time):
    return {"type": "UtteranceEnd", "channel": [0, 1], "last_word_end": time}


def vosk(text, final=False):
    return json.dumps({"text" if final else "partial": text})


def aws(text, final=False, id=None):
    items = [
        item | {"Type": "pronunciation" if item["Content"].isalpha() else "punctuation"}
        for item in scored(text, "Content", "Confidence")
    ]
    alternative = {"Transcript": plain(text), "Items": items}
    result = {"ResultId": id or text, "IsPartial": not final, "Alternatives": [alternative]}
    return {"Transcript": {"Results": [result]}}


def assemblyai(text, final=False, turn=0, **fields):
    return {"type": "Turn", "turn_order": turn, "end_of_turn": final, "words": scored(text, "text"), **fields}


def azure(text, final=False):
    phrase = {"RecognitionStatus": "Success", "DisplayText": f"{text.title()}."} if final else {"Text": text}
    return SimpleNamespace(result=SimpleNamespace(json=json.dumps(phrase)))


END = "the caller's own end()"
ADAPTERS = [Google, Deepgram, Vosk, AWS, AssemblyAI, Azure]


def said(adapter, turn, text, final=False):
    tag = {AWS: {"id": str(turn)}, AssemblyAI: {"turn": turn}}.get(adapter, {})
    return globals()[adapter.__name__.lower()](text, final, **tag)


def events(adapter, messages):
    return [
        event
        for message in messages
        for event in (adapter.end() if message is END else adapter.events(message))
    ]


def utterances(events):
    """What a server would hold at each end."""
    finished, committed, guess = [], [], []
    for event in events:
        if event == End():
            finished.append(" ".join(word.word.lower().strip(".") for word in committed + guess))
            committed, guess = [], []
        else:
            committed, guess = (committed + event.words, []) if event.final else (committed, event.words)
    return finished


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(base, "monotonic", lambda: clock.now)
    return clock


@pytest.fixture
def check(client, server):
    """The messages give these finished utterances, and then leave these words standing."""

    def run(adapter, messages, finished, standing=""):
        with client.stream(TABLE, model="clevr-en") as stream:
            replies = [stream.send(event) for event in events(adapter, messages)]
            replies = [reply for reply in replies if reply.final] + [stream.end()]
        for reply, text in zip(replies, [*finished, standing], strict=True):
            assert_same_scores(reply.model_dump(), fresh_scores(server, text))

    return run


@pytest.mark.parametrize("second", ["blue ball", "red cube"])
@pytest.mark.parametrize("adapter", ADAPTERS)
def test_two_commands_in_a_row(check, adapter, second):
    messages = [
        said(adapter, turn, text, final)
        for turn, command in enumerate(["red cube", second], 1)
        for text, final in [("green", False), (command, False), (command, True)]
    ]
    check(adapter(), messages, ["red cube", second])
    check(adapter(), messages[:-1], ["red cube"], second)
    check(adapter(auto_end=False), messages, [], f"red cube {second}")


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("late_interims", [[], ["the red"]])
def test_a_press_that_is_over_before_its_first_word_stays_out_of_the_next(check, adapter, late_interims):
    late = [*(said(adapter, 1, text) for text in late_interims), said(adapter, 1, "the red cube", True)]
    second = [said(adapter, 2, "the small"), said(adapter, 2, "the small one", True)]
    check(adapter(auto_end=False), [END, *late, *second, END], ["the small one"])


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_a_silent_press_costs_no_command(adapter, clock):
    def phrase(turn, text):
        return [said(adapter, turn, text), said(adapter, turn, text, True)]

    listener = adapter(auto_end=False)
    assert utterances(events(listener, [END, *phrase(1, "red"), END, END])) == ["red"]
    clock.now += 5
    second = [said(adapter, 2, "not", True), *phrase(3, "blue"), END]
    assert utterances(events(listener, second)) == ["not blue"]


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_wherever_the_button_is_released_no_press_gets_anothers_words(adapter, clock):
    rng, listener, sent = random.Random(0), adapter(auto_end=False), []
    for press in range(1, 200):
        words = [letter * (1 + press % 3) for letter in rng.sample("abcdefghij", 3)]
        messages = [said(adapter, press, " ".join(words[:count])) for count in range(1, rng.randint(1, 4))]
        messages.append(said(adapter, press, " ".join(words), True))
        messages.insert(release := rng.randint(0, len(messages)), END)
        before = len(utterances(sent))
        sent += events(listener, messages)
        heard = words if release == len(messages) - 1 else words[:release]
        assert utterances(sent)[before:] == ([" ".join(heard)] if heard else [])
        clock.now += 5


@pytest.mark.parametrize("adapter", [AWS, AssemblyAI])
def test_a_segment_that_never_gets_its_final_does_not_swallow_the_next(adapter):
    messages = [said(adapter, 1, "red"), END, said(adapter, 2, "blue"), said(adapter, 2, "blue", True)]
    assert utterances(events(adapter(), messages)) == ["red", "blue"]


@pytest.mark.parametrize(
    ("adapter", "empty"),
    [(Google, {"results": [{"stability": 0.1}]}), (AWS, {"Transcript": {"Results": [{"IsPartial": True}]}})],
)
def test_an_interim_with_no_alternatives_takes_nothing_back(check, adapter, empty):
    check(adapter(), [said(adapter, 1, "red cube"), empty], [], "red cube")


def test_google_reads_raw_protobuf_objects(check):
    def field(name, kind, number, nested=""):
        repeated = {"label": "LABEL_REPEATED", "type_name": f".{nested}"} if nested else {}
        return {"name": name, "type": f"TYPE_{kind}", "number": number, **repeated}

    types = {
        "Alternative": [field("transcript", "STRING", 1), field("confidence", "FLOAT", 2)],
        "Result": [field("alternatives", "MESSAGE", 1, "Alternative"), field("is_final", "BOOL", 2)],
        "Response": [field("results", "MESSAGE", 1, "Result")],
    }
    listed = [{"name": name, "field": fields} for name, fields in types.items()]
    file = descriptor_pb2.FileDescriptorProto(name="speech.proto", syntax="proto3", message_type=listed)
    response = message_factory.GetMessages([file])["Response"]
    messages = [{}, google("red cube", True, confidence=0.5), google("blue")]
    raw = [json_format.ParseDict(message, response()) for message in messages]
    check(Google(), raw, ["red@0.5 cube@0.5"], "blue")


def test_google_joins_pieces_and_starts_afresh_after_a_final(check):
    pieces = [google_result("red cube", True), google_result(" the blue"), google_result(" ball")]
    messages = [google("red"), {"results": pieces}, {"speechEventType": "SPEECH_ACTIVITY_END"}]
    check(Google(), messages, ["red cube"], "the blue ball")


def test_google_reads_a_confidence_of_zero_as_unset(check):
    words = scored("red@0.5 cube@0", "word")
    messages = [
        google("blue ball", True, confidence=0.0),
        google("red cube", True, confidence=0.75, words=words),
        {"results": [{"is_final": True, "alternatives": []}]},
    ]
    check(Google(), messages, ["blue ball", "red@0.5 cube@0.75"])
    check(Google(confidences=False), messages, ["blue ball", "red cube"])


def test_deepgram_joins_segments_whose_finals_are_shorter_than_their_interims(check):
    messages = [
        {"type": "SpeechStarted", "channel": [0, 1], "timestamp": 0.1},
        deepgram("the@0.9 big@0.4 red@0.6"),
        deepgram("the@0.9 red@0.6"),
        deepgram("the@0.9 big@0.5", True, pause=False),
        deepgram("red@0.7 cube@0.8"),
        deepgram("red@0.8 cube@0.9", True, pause=False),
        deepgram("", True),
        deepgram("", True),
        {"type": "Metadata", "channels": 1},
    ]
    check(Deepgram(), messages, ["the@0.9 big@0.5 red@0.8 cube@0.9"])


def test_deepgram_takes_words_back_on_an_empty_final(check):
    check(Deepgram(), [deepgram("red"), deepgram("", True)], [])


def test_deepgram_ends_on_a_gap_but_not_on_a_stale_one(check):
    messages = [
        deepgram("red cube", True, pause=False, start=0),
        deepgram("blue", start=2),
        utterance_end(1.2),
        deepgram("blue", True, pause=False, start=2),
        utterance_end(1.2),
        utterance_end(-1),
        deepgram("ball", True, pause=False, start=3, from_finalize=True),
    ]
    check(Deepgram(), messages, ["red cube", "blue ball"])


def timed(start, until, final=True, **starts):
    """In noise, where `speech_final` never comes. Each word lasts half a second."""
    message = deepgram(" ".join(starts), final, pause=False, start=start, duration=until - start)
    for word, time in zip(message["channel"]["alternatives"][0]["words"], starts.values(), strict=True):
        word.update(start=time, end=time + 0.5)
    return message


def test_deepgram_ends_on_a_gap_between_words_when_no_message_says_so(check):
    messages = [
        timed(0, 1, red=0),
        timed(1, 2, cube=1.5),
        timed(2, 3, False),
        timed(2, 4, False),
        timed(2, 9, blue=5, ball=5.5, green=8.5),
        timed(9, 12, small=11),
        timed(12, 16, thing=12),
    ]
    check(Deepgram(), messages[:3], [], "red cube")
    check(Deepgram(), messages[:4], ["red cube"])
    check(Deepgram(), messages, ["red cube", "blue ball", "green", "small thing"])
    check(Deepgram(max_gap=4), messages, [], "red cube blue ball green small thing")


@pytest.mark.parametrize("first", [deepgram("the red"), deepgram("the red", True, pause=False)])
def test_deepgrams_further_late_segments_stay_out_of_the_next_press(check, first):
    late = [deepgram("big", True, pause=False), deepgram("cube", True, pause=False, from_finalize=True)]
    check(Deepgram(auto_end=False), [first, END, *late, deepgram("blue"), END], ["the red", "blue"])


def test_deepgram_flux_ends_only_at_the_end_of_a_turn(check):
    turns = [
        ("StartOfTurn", "red"),
        ("EagerEndOfTurn", "red"),
        ("EndOfTurn", "red@0.5 cube"),
        ("Update", "blue"),
    ]
    messages = [{"type": "TurnInfo", "event": event, "words": scored(text, "word")} for event, text in turns]
    check(Deepgram(), [{"type": "Connected"}, *messages], ["red@0.5 cube"], "blue")


def test_a_final_that_comes_after_the_callers_own_end_is_not_a_new_command():
    adapter = Deepgram()
    assert adapter.end() == []
    adapter.events(deepgram("red"))
    assert adapter.end() == [End()]
    assert adapter.events(deepgram("red cube")) == adapter.events(deepgram("red cube", True)) == []
    assert [event.type for event in adapter.events(deepgram("blue", True))] == ["hypothesis", "end"]


def test_vosk_repeats_send_nothing():
    adapter = Vosk()
    messages = [
        vosk(""),
        vosk("red"),
        vosk("red"),
        vosk("red", True),
        vosk("red", True),
        vosk("", True),
    ]
    assert [len(adapter.events(message)) for message in messages] == [0, 1, 0, 2, 0, 0]


@pytest.mark.parametrize("between", [vosk(""), vosk("", True)])
def test_vosk_hears_a_command_again_after_an_empty_result(check, between):
    check(Vosk(), [vosk("red", True), between, vosk("red", True)], ["red", "red"])


@pytest.mark.parametrize("auto_end", [True, False])
@pytest.mark.parametrize(
    ("partials", "second"),
    [(["", "the red cube"], "the red cube"), (["the"], "the red cube"), ([], "a blue ball")],
)
def test_vosk_hears_the_command_after_a_reset(check, auto_end, partials, second):
    messages = [vosk("the red cube"), END, *map(vosk, partials), vosk(second), vosk(second, True), END]
    check(Vosk(auto_end=auto_end), messages, ["the red cube", second])


def test_vosk_with_no_reset_drops_the_rest_of_a_revised_partial(check):
    rest = [vosk("the red"), vosk("the bread cube"), vosk("the red cube", True)]
    check(Vosk(), [vosk("the red"), END, *rest, vosk("blue", True)], ["the red", "blue"])


def test_vosk_push_to_talk_on_final_results_alone(check):
    messages = [message for text in ["", "red", "red"] for message in (vosk(text, True), END)]
    check(Vosk(auto_end=False), messages, ["red", "red"])


def test_vosk_tells_a_command_said_twice_by_its_times(check):
    first, second = ({"text": "red", "result": [{"word": "red", "start": start}]} for start in (1, 4))
    check(Vosk(), [first, first, second], ["red", "red"])


def test_vosk_drops_unknown_words_and_raw_scores(check):
    messages = [
        {"text": "[unk] red cube", "result": scored("[unk]@1 red@0.5 cube@1.000001", "word", "conf")},
        {"alternatives": [{"confidence": 297.04, "text": " blue ball"}, {"confidence": 290, "text": "bowl"}]},
        vosk("[unk]", True),
        {"partial": "green", "partial_result": scored("green@0.5", "word", "conf")},
    ]
    check(Vosk(), messages, ["red@0.5 cube", "blue ball"], "green@0.5")


def test_aws_drops_punctuation_and_follows_merged_tokens(check):
    final = aws("Red@0.5 ,@0 cylinder@0.9 .", True, "1")
    messages = [
        {"Transcript": {"Results": []}},
        aws("red sill in der", id="1"),
        {"TranscriptEvent": final},
        final,
    ]
    check(AWS(), messages, ["red@0.5 cylinder@0.9"])
    assert [word.word for word in AWS().events(final)[0].words] == ["Red", "cylinder"]


def test_aws_reads_the_python_sdks_objects():
    items = [
        SimpleNamespace(content=text, item_type=kind) for text, kind in [("a", "x"), (".", "punctuation")]
    ]
    result = SimpleNamespace(result_id="1", is_partial=True, alternatives=[SimpleNamespace(items=items)])
    (event,) = AWS().events(SimpleNamespace(transcript=SimpleNamespace(results=[result])))
    assert [word.word for word in event.words] == ["a"]


def test_aws_reads_wrapped_events_with_unset_fields_and_changes_of_speaker(check):
    final = aws("red cube", True)
    final["Transcript"]["Results"][0]["Alternatives"][0]["Items"].insert(1, {"Type": "speaker-change"})
    item = SimpleNamespace(content="blue", type="pronunciation", confidence=None)
    result = SimpleNamespace(is_partial=True, alternatives=[SimpleNamespace(transcript=None, items=[item])])
    wrapped = [
        SimpleNamespace(value=SimpleNamespace(transcript=SimpleNamespace(results=results)))
        for results in (None, [result])
    ]
    check(AWS(), [final, *wrapped], ["red cube"], "blue")


def test_azure_tells_a_command_said_twice_by_its_offset(check):
    first, second = (
        {"RecognitionStatus": "Success", "DisplayText": "red", "Offset": at} for at in (0, 10**7)
    )
    check(Azure(), [first, first, second], ["red", "red"])


def test_assemblyai_reads_words_and_ends_each_turn_once(check):
    messages = [
        assemblyai("red@0.5 cube@0.9", True),
        assemblyai("blue@0.5", turn=1),
        assemblyai("Red@0.5 cube.@0.9", True, turn_is_formatted=True),
        assemblyai("blue@0.5 ball@0.8", True, turn=1, transcript="blue"),
        {"type": "Termination", "audio_duration_seconds": 4},
        {"type": "Begin", "id": "a new session counts from 0"},
        assemblyai("green@0.5", transcript=""),
    ]
    check(AssemblyAI(), messages, ["red@0.5 cube@0.9", "blue@0.5 ball@0.8"], "green@0.5")


def test_azure_reads_detailed_finals_and_no_match(check):
    best = {"Confidence": 0.75, "Lexical": "red cube two", "Display": "Red cube 2."}
    noise = [{"Confidence": 0.0, "Lexical": ""}, {"Confidence": 0.006, "Lexical": "the"}]
    messages = [
        azure("green"),
        {"RecognitionStatus": "NoMatch"},
        json.dumps({"RecognitionStatus": "Success", "DisplayText": "Red cube 2.", "NBest": [best]}),
        {"RecognitionStatus": "InitialSilenceTimeout", "DisplayText": "", "NBest": noise},
        azure("blue").result,
    ]
    check(Azure(), messages, ["red@0.75 cube@0.75 two@0.75"], "blue")
