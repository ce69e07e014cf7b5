invariants:
  mail-is-approved:
    assert:
      precedes:
        first: {type: approval_granted}
        second: {type: tool_called, where: {tool: email.send}}
  ends:
    assert:
      eventually: {type: run_finished}
