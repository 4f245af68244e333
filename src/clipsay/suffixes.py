"""How a video's name ends."""

import re

VIDEO_SUFFIX = re.compile(
    r"\.(3g2|3gp|asf|avi|divx|dv|f4v|flv|gif|h264|h265|hevc|m2t|m2ts|m2v|m4v|mkv|mov|mp4|mpeg|mpg"
    r"|mts|mxf|ogv|qt|rm|rmvb|ts|vob|webm|wmv|y4m)\Z",
    re.IGNORECASE,
)
