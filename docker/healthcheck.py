"""The image's health check. It follows EXPANDER_PORT and EXPANDER_TLS_CERT, and cannot see flags."""

import http.client
import os
import ssl
import sys

address = f"127.0.0.1:{os.environ.get('EXPANDER_PORT', '9280')}"
if os.environ.get("EXPANDER_TLS_CERT"):
    # The certificate names the service, not the loopback address.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection(address, timeout=4, context=context)
else:
    connection = http.client.HTTPConnection(address, timeout=4)
try:
    connection.request("GET", "/_expander/health")
    sys.exit(connection.getresponse().status != 200)
except OSError as error:
    sys.exit(f"Expander does not answer at {address}: {error}")
