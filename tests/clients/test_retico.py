"""The module between a recogniser and a consumer, each in its own thread of a retico network."""

from contextlib import contextmanager
from queue import Queue

from tests import needs
from tests.clients.desk import DESK
from tests.service.processes import PATIENCE, wait_until
from tests.service.talk import TABLE, assert_same_scores, fresh_scores

retico = needs.module("retico_core", "its pyaudio builds only with a C compiler and portaudio.h")
ADD, UPDATE, REVOKE, COMMIT = retico.UpdateType


class Recogniser(retico.AbstractModule):
    """Turns texts into updates the way retico's own recognisers do."""

    name = staticmethod(lambda: "Recogniser")
    input_ius = staticmethod(list)
    output_iu = staticmethod(lambda: retico.text.SpeechRecognitionIU)

    def hear(self, text, final=False, confidence=1):
        message, new_words = retico.text.get_text_increment(self, text)
        for place, word in enumerate(new_words, 1):
            unit = self.create_iu()
            unit.set_asr_results([text], word, 0, confidence, final and place == len(new_words))
            self.current_output.append(unit)
            message.add_iu(unit, ADD)
        if final:
            message.add_ius([(COMMIT, unit) for unit in self.current_output])
            self.current_output = []
        self.append(message)

    def send(self, unit, update):
        self.append(retico.UpdateMessage.from_iu(unit, update))


@contextmanager
def network(client, scene=TABLE, model="clevr-en", **options):
    from deixis.retico import ReferenceModule

    received = Queue()
    with client.stream(scene, model=model) as stream:
        recogniser, resolver = Recogniser(sleep_interval=0.01), ReferenceModule(stream, **options)
        consumer = retico.debug.CallbackModule(
            lambda message: received.put(list(message)), sleep_interval=0.01
        )
        recogniser.subscribe(resolver)
        resolver.subscribe(consumer)
        retico.network.run(recogniser)
        # A module that is stopped before its thread has begun would run for ever.
        wait_until(lambda: all(module._is_running for module in (recogniser, resolver, consumer)))
        try:
            yield recogniser, lambda: received.get(timeout=PATIENCE)
        finally:
            retico.network.stop(recogniser)


def summary(updates):
    return [(unit.payload, update) for unit, update in updates]


def test_two_commands_with_revokes(client, server):
    with network(client) as (recogniser, receive):
        recogniser.hear("the blue ball")
        assert summary(receive()) == [("b", ADD)]
        recogniser.hear("the red cube", final=True)
        assert summary(receive()) == [("b", REVOKE), ("a", ADD), ("a", COMMIT)]
        recogniser.hear("green cylinder")
        ((reference, _),) = receive()
        assert_same_scores(reference.scores.model_dump(), fresh_scores(server, "green cylinder"))
        assert (reference.best, reference.targets) == ("c", reference.scores.targets)
        assert reference.grounded_in.text == "cylinder"
        recogniser.hear("green cylinder", final=True)  # adds no word, so none is marked final
        updates = receive()
        assert summary(updates) == [("c", REVOKE), ("c", ADD), ("c", COMMIT)]
        assert (updates[-1][0].scores.utterance, updates[-1][0].committed) == (1, True)


def test_an_update_in_the_middle_and_early_commits(client, server):
    with network(client, end_on_commit=False) as (recogniser, receive):
        recogniser.hear("blue cube")
        receive()
        color, noun = recogniser.current_output
        color.text, color.confidence = "red", 0.5
        for unit, update in [(color, UPDATE), (color, COMMIT), (noun, COMMIT)]:
            recogniser.send(unit, update)
            reference, last_update = receive()[-1]
            assert last_update is ADD
            assert_same_scores(reference.scores.model_dump(), fresh_scores(server, "red@0.5 cube"))


def test_a_unit_has_the_order(local):
    with network(local, DESK, "open-en") as (recogniser, receive):
        recogniser.hear("pick up the cup")
        assert sorted(receive()[-1][0].candidates) == ["blue", "red"]
        recogniser.hear("put the blue cup in the bowl", final=True)
        unit = receive()[-1][0]
        assert (unit.payload, unit.action, unit.destination.object) == ("blue", "put", "bowl")


def test_the_module_outlives_a_bad_word(client, caplog):
    with network(client) as (recogniser, receive):
        recogniser.hear("red", final=True, confidence=297)
        recogniser.hear("blue ball", final=True)
        assert summary(receive()) == [("b", ADD), ("b", COMMIT)]
    assert "confidence" in caplog.text
