"""logitd report"""

import re
import sys
from argparse import Namespace
from pathlib import Path

from app.cli.client import model_path
from app.cli.download import download
from app.cli.failure import Exit, Failure


def run(arguments: Namespace) -> None:
    output = arguments.output
    if output is None and sys.stdout.isatty():
        # Nobody wants to read HTML in a terminal.
        output = re.sub(r"[^\w.-]", "-", arguments.model) + "-report.html"
        if Path(output).exists():
            raise Failure(Exit.USAGE, f"{output} exists; to replace it, add -o {output}")
    download(arguments.url, f"{model_path(arguments.model)}/report", output)
