"""What the hooks remember from one event of a session to the next."""

import os

from handrail.core import files
from handrail.core.paths import file_name_for, state_path


class Session:
    def __init__(self, session_id: str) -> None:
        is_plain = session_id.isascii() and session_id.replace("-", "").isalnum() and len(session_id) <= 64
        self.folder = state_path("sessions", session_id if is_plain else file_name_for(session_id))

    def path(self, *parts: str) -> str:
        return os.path.join(self.folder, *parts)

    def first_time(self, what: str) -> bool:
        """True for exactly one caller in the session, among parallel processes too."""
        try:
            os.close(files.open_private(self.path("seen", file_name_for(what)), os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            return False
        return True

    def begin(self) -> None:
        """Note that the session starts, or is resumed, now."""
        files.write(self.path("began"), b"")

    def began(self) -> float:
        """When the session began, by the disk's own clock. If no hook saw its start, that is now."""
        if not os.path.exists(self.path("began")):
            self.begin()
        return os.stat(self.path("began")).st_mtime
