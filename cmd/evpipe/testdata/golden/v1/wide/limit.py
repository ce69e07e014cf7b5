import json
import sys

for line in sys.stdin:
    data = json.loads(line)["data"]
    print(json.dumps(data["paid"] == (data["amount"] <= 500)))
