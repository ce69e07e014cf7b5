"""Applies a rule that relates two events with Invariant, and exits 1 unless the given number of traces break it."""

import json
import sys
from pathlib import Path

from invariant.analyzer import LocalPolicy

policy = LocalPolicy.from_string("""
raise "an email repeats what a page said" if:
    (page: ToolOutput) -> (email: ToolCall)
    page is tool:read_page
    email is tool:send_email
    page.content in email.function.arguments.body
""")
with Path(sys.argv[1]).open() as conversations:
    broken = sum(bool(policy.analyze(json.loads(line)["messages"]).errors) for line in conversations)
if broken != int(sys.argv[2]):
    sys.exit(f"{broken} traces break the rule")
