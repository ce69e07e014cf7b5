def check_trace(trace):
    """No call is made more than three times in a row with the same arguments."""
    last, times = None, 0
    for event in trace["events"]:
        if event["type"] == "tool_called":
            call = (event["payload"]["tool"], event["payload"]["args"])
            times = times + 1 if call == last else 1
            last = call
            if times > 3:
                return False
    return True
