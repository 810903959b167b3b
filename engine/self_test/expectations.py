"""How a check says that it failed."""


class CheckFailed(Exception):
    """Unlike `assert`, this also works in a program that was built with optimisation."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise CheckFailed(complaint)
