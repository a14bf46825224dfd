"""How a session is ended from outside its subject."""


class Halt(BaseException):
    """Unwinds a subject. It is no Exception, so `except Exception` cannot score a failure as an answer."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause
