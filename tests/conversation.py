"""A dialog with a model, without a server."""


class Conversation:
    def __init__(self, model, scene, caption=None):
        self.model, self.open_question = model, ()
        self.state = model.start(self._read(scene))
        if caption:
            [(self.state, _)] = model.step([self.state], [model.read(caption, caption=True)])

    def _read(self, scene):
        return self.model.perception.read({"objects": scene} if isinstance(scene, list) else scene)

    def show(self, scene):
        self.state = self.model.change_scene(self.state, self._read(scene))

    def ask(self, question):
        """The answer, the code of a decline, or a command's targets."""
        [(state, self.last)] = self.model.step(
            [self.state], [self.model.read(question, settles=self.open_question)]
        )
        self.open_question = self.last.open_question(self.open_question, question)
        if self.last.declined:
            return self.last.declined.code
        self.state = state
        return self.last.pointing.main.targets if self.last.pointing else self.last.answer

    def replies(self, script):
        return {question: self.ask(question) for question in script}
