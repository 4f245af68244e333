"""What the server accepts, and what it keeps."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    megabytes: int = 4000  # Of one request.
    queue: int = 16  # Uploads that are arriving, waiting or being described.
    patience: float = 60  # Seconds for which an upload may send nothing.
    hosts: tuple[str, ...] = ()  # Names to answer to, besides the loopback's.
    any_address: bool = False  # Also answer to every IP address, which no other site can rebind.
    keep_minutes: float = 10  # For which the page's checks need no second upload.
    keep_megabytes: float = 500  # Of what is kept for them, from all videos together.
