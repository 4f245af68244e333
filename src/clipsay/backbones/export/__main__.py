"""`python -m clipsay.backbones.export MODULE ARGUMENT FOLDER`.

The last line of a failure is its cause.
"""

import json
import sys
from importlib import import_module
from pathlib import Path

from clipsay.errors import first_line

job, argument, target = sys.argv[1:]
try:
    import_module(job).export(Path(target), **json.loads(argument))
except Exception as error:
    sys.exit(first_line(error) or type(error).__name__)
