"""Serving's REST API: a model's status, and a prediction."""

import http.client
import json
from contextlib import closing
from pathlib import Path
from typing import Any

from tfwizard.codes import Code
from tfwizard.errors import UsageError
from tfwizard.model_server.failures import failure
from tfwizard.model_server.options import Options
from tfwizard.system import read_user_file

_SHAPE = 'Write one object, such as {"instances": [[1.0, 2.0]]} or {"inputs": {"x": [1.0]}}.'
_EXPORT_AGAIN = "Check that the export is complete, and from a TensorFlow no newer than the server."


def read_request(path: Path) -> bytes:
    """Read a request as the file's own text in UTF-8, so that no number is spelled anew."""
    text = read_user_file(path, 64 << 20)
    try:
        request = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not JSON: {error}.", _SHAPE) from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise UsageError(f'{path} must have either "instances" or "inputs" at its top.', _SHAPE)
    return text.encode()


def load_failure(options: Options, words: str) -> Exception:
    return failure(Code.MODEL_FAILED, f"The server could not load {options.name}.", words, _EXPORT_AGAIN)


def model_state(options: Options) -> tuple[str, str]:
    """Return the state and number of the newest version, or two empty strings while the server has nothing to say."""
    try:
        code, text = _call(options, "", None, timeout=5)
        if code == 400 and "Malformed request" in text:
            # Before 1.12 there is no status call, but the port opens only once the model is available.
            return "AVAILABLE", ""
        newest = max(json.loads(text)["model_version_status"], key=lambda entry: int(entry["version"]))
        state = str(newest["state"])
        words = newest.get("status", {}).get("error_message", "")
    except (OSError, http.client.HTTPException, ValueError, LookupError, TypeError):
        return "", ""
    if state == "END":
        raise load_failure(options, words)
    return state, str(newest["version"])


def predict(options: Options, request: bytes) -> Any:
    try:
        code, text = _call(options, ":predict", request, options.timeout)
    except TimeoutError:
        message = f"The prediction got no answer within {options.timeout:g} s."
        raise failure(Code.PREDICT_FAILED, message, "", "Raise --timeout, or send less.") from None
    except (OSError, http.client.HTTPException) as error:
        raise failure(Code.PREDICT_FAILED, f"The prediction broke off: {error}.", "", "See the server's log.") from None
    try:
        # NaN and Infinity may come back. As strings, they keep --json readable by any parser.
        answer = json.loads(text, parse_constant=str)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        answer = {}
    if code != 200 or not answer.keys() & {"predictions", "outputs"}:
        message = f"The server gave no prediction (HTTP {code})."
        remedy = "Compare the request with the model's inputs: `saved_model_cli show --all --dir MODEL_DIR/VERSION`."
        raise failure(Code.PREDICT_FAILED, message, str(answer.get("error", text))[:2000], remedy)
    return answer


def _call(options: Options, verb: str, body: bytes | None, timeout: float) -> tuple[int, str]:
    # Unlike urllib, http.client takes no proxy from the environment and follows no redirect.
    with closing(http.client.HTTPConnection(options.reach, options.rest_port, timeout=timeout)) as connection:
        method = "GET" if body is None else "POST"
        connection.request(method, f"/v1/models/{options.name}{verb}", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read().decode(errors="replace")
