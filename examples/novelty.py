from goalgraph import Memory


class Novelty(Memory):
    """Keeps only what is unlike all that it has kept, and recalls the nearest of that."""

    def __init__(self, setup):
        super().__init__(setup)
        self.kept = []

    def observe(self, observation):
        earlier = [self.setup.observations[step].content for step in self.kept]
        [nearest] = self.setup.rank([observation.content], earlier, 1)
        if all(similarity < 0.9 for _, similarity in nearest):
            self.kept.append(observation.step)

    def recall(self, cue):
        hidden = [self.setup.observations[step] for step in self.kept if step < cue.hidden]
        [best] = self.setup.rank([cue.latest], [each.content for each in hidden], self.setup.k)
        return [str(hidden[index]) for index, _ in best]

    def save(self):
        return self.kept

    def restore(self, state):
        self.kept = list(state)
