# evpipe calls check_trace on each trace. It returns True, False or a list of findings.
# To debug, call print, and run with EVPIPE_SCRIPT_LOG=print.log.

def check_trace(trace):
    """No refund is above the total that the lookup of its order returned."""
    lookups = {}
    findings = []
    for event in trace["events"]:
        payload = event["payload"]
        if event["type"] == "tool_result" and payload["tool"] == "lookup_order":
            lookups[payload["result"]["order"]] = event
        elif event["type"] == "tool_called" and payload["tool"] == "refund":
            lookup = lookups.get(payload["args"]["order"])
            if lookup == None:
                findings.append(finding("the order was never looked up", event))
            elif payload["args"]["amount"] > lookup["payload"]["result"]["total"]:
                findings.append(finding("the refund is above the total", event, partner = lookup))
    return findings
