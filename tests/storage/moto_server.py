"""A stand-in for S3 and Google Cloud Storage on loopback: python moto_server.py PORT

It is moto's S3, with Google's headers translated. obstore uses Google's XML API, which is modelled
on S3's, and of which the emulators of Google's JSON API have too little.
"""

import sys
import threading

from moto.server import create_backend_app
from werkzeug.serving import run_simple

s3 = create_backend_app("s3")
one_at_a_time = threading.Lock()  # moto checks a condition and writes in separate steps


def translate(request, respond):
    if request.get("HTTP_X_GOOG_IF_GENERATION_MATCH") == "0":
        request["HTTP_IF_NONE_MATCH"] = "*"
    if source := request.get("HTTP_X_GOOG_COPY_SOURCE"):
        request["HTTP_X_AMZ_COPY_SOURCE"] = source
    # obstore escapes a key's slashes too.
    request["RAW_URI"] = request["REQUEST_URI"] = request["RAW_URI"].replace("%2F", "/")
    with one_at_a_time:
        return s3(request, respond)


if __name__ == "__main__":
    run_simple("127.0.0.1", int(sys.argv[1]), translate, threaded=True)
