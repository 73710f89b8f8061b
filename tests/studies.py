"""Running studies in tests, as a user would."""

import json
import os
import subprocess
import sys

from typer.testing import CliRunner

from phylodsl.cli.app import app

COMMAND = [sys.executable, "-m", "phylodsl"]


class Folder:
    """A folder with one script, study.phy."""

    def __init__(self, path):
        self.path, self.script = path, path / "study.phy"

    def write(self, text, name="study.phy"):
        (self.path / name).write_text(text, encoding="utf-8")
        return self.path / name

    def call(self, command, *options):
        """In this process, which is quick."""
        words = [str(word) for word in (command, self.script, *options)]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    def spawn(self, *words, **env):
        """As a whole process."""
        return subprocess.run(
            [*COMMAND, *map(str, words)],
            cwd=self.path,
            env=os.environ | env,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    def values(self, text=None, *options):
        """What a study that succeeds prints."""
        if text is not None:
            self.write(text)
        result = self.call("run", "--json", *options)
        assert result.exit_code == 0, result.stderr
        return printed(result)


def printed(result):
    return [entry["value"] for entry in json.loads(result.stdout)]
