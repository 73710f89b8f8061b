"""The command-line suite keeps up with the language. Nothing is timed here."""

from benchmarks.suites import commands
from phylodsl.functions import library


def test_every_function_has_one_call():
    built_in = [n for n, each in library().items() if each.body.__module__.startswith("phylodsl.")]
    calls = [call.split("(")[0] for calls in commands.CALLS.values() for call in calls]
    assert sorted(calls) == sorted(built_in)


def test_the_calls_are_a_valid_study(folder):
    inputs = commands.write_inputs(folder.path, **commands.SMALL)
    folder.write("".join(commands.script(name, inputs) for name in commands.CASES))
    result = folder.call("check")
    assert result.exit_code == 0, result.stderr
