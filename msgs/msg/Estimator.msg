# Learned weights.

uint32 version  # the number of the episode that they follow
string sha256  # of json
string json  # the content of estimator.json
