"""The API on a socket that the launcher has bound, given by its descriptor."""

import socket
import sys

from mixwell.api.server import serve
from mixwell.settings import load_settings

serve(load_settings(), socket.socket(fileno=int(sys.argv[1])))
