"""Runs the program in the working directory through the Automation API; see driver.go."""

import runpy
import sys

from pulumi.automation import LocalWorkspace, Stack


def program() -> None:
    runpy.run_path("__main__.py")


stack = Stack.select("test", LocalWorkspace(work_dir=".", program=program))
if sys.argv[1] == "up":
    stack.up(on_output=print)
else:
    stack.preview(on_output=print, expect_no_changes=True)
