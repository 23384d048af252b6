"""Commands and descriptions: from a reading to the objects that a robot should act on."""
