"""How a video's name ends."""

import re

VIDEO_SUFFIX = re.compile(
    r"\.(3g2|3gp|3gp2|3gpp|3gpp2|amv|asf|av1|avc|avi|braw|crm|dav|dif|divx|dv|dvr-ms|f4v|flv|gif"
    r"|h264|h265|hevc|insv|ismv|ivf|lrf|lrv|m1v|m2p|m2t|m2ts|m2v|m4v|mjpeg|mjpg|mk3d|mkv|mod|mov"
    r"|mp|mp2v|mp4|mp4v|mpe|mpeg|mpg|mpv|mqv|mts|mxf|nut|obu|ogm|ogv|osv|qt|r3d|rm|rmvb|tod|tp|trp"
    r"|ts|vob|vro|webm|wmv|wtv|xvid|y4m)\Z",
    re.IGNORECASE,
)
# Only of files: in a dataset, a name such as "clip_12.360" ends in a time.
NUMBERED_SUFFIXES = (".264", ".265", ".360")
# Source code and numbered logs end in these too.
SHARED_WITH_TEXT = (".mod", ".mp", ".mts", ".ts", *NUMBERED_SUFFIXES)
