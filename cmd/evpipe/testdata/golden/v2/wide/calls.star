def score_trace(trace):
    return len([event for event in trace["events"] if event["type"] == "tool_called"])


def check_trace(trace):
    return score_trace(trace) <= 4
