"""OpenAI's files and batches."""

import json
import time
from email import message_from_bytes

from support.providers.chat import check_type
from support.providers.rules import checked, refuse_if
from support.server import Raw


def _store(service, name, purpose, content, file_id=None):
    with service.lock:
        file_id = file_id or f"file-{len(service.files) + 1:022}"
        about = {"id": file_id, "object": "file", "bytes": len(content), "created_at": int(time.time())}
        about |= {"filename": name, "purpose": purpose, "status": "processed"}
        service.files[file_id] = checked(about, "openai.types.FileObject"), content
    return about


def _file(service, file_id):
    refuse_if(not service.files.get(file_id), f"No such File object: {file_id}", "id", status=404)
    return service.files[file_id]


def _upload(service, call):
    form = message_from_bytes(f"Content-Type: {call.headers['Content-Type']}\r\n\r\n".encode() + call.data)
    refuse_if(not form.is_multipart(), "The request must be multipart/form-data.", status=415)
    parts = {part.get_param("name", header="Content-Disposition"): part for part in form.get_payload()}
    for name in ("file", "purpose"):
        refuse_if(name not in parts, f"'{name}' is a required property", name)
    name, purpose = parts["file"].get_filename() or "", parts["purpose"].get_payload()
    refuse_if(purpose not in ("batch", "user_data", "vision", "assistants"), f"Invalid purpose: {purpose}", "purpose")
    refuse_if(purpose == "batch" and not name.endswith(".jsonl"), "Invalid file format for Batch API. Must be .jsonl")
    content = parts["file"].get_payload(decode=True)
    refuse_if(not content, "File is empty.", "file")
    return _store(service, name, purpose, content)


def _delete(service, call, file_id):
    _file(service, file_id)
    service.files[file_id] = None
    return checked({"id": file_id, "object": "file", "deleted": True}, "openai.types.FileDeleted")


def _read(content, endpoint):
    """A file's requests by custom id, and the errors that fail the whole batch."""
    requests, errors = {}, []
    for number, text in enumerate(content.splitlines(), 1):
        try:
            line = json.loads(text)
        except ValueError:
            errors.append({"code": "invalid_json_line", "line": number, "message": "This line is not valid JSON."})
            continue
        body = line.get("body", {})
        problems = {
            "missing_required_parameter": set(line) != {"custom_id", "method", "url", "body"},
            "invalid_type": not isinstance(line.get("custom_id"), str),
            "invalid_method": line.get("method") != "POST",
            "mismatched_endpoint": line.get("url") != endpoint,
            "duplicate_custom_id": line.get("custom_id") in requests,
            "mismatched_model": body.get("model") != next(iter(requests.values()), body).get("model"),
            "too_many_tasks": number == 50001,
        }
        found = [code for code in problems if problems[code]]
        errors += [{"code": code, "line": number, "message": code.replace("_", " ")} for code in found]
        requests[line.get("custom_id")] = body
    return ({} if errors else requests), errors


def _create(service, call):
    body = call.body
    check_type(body, "openai.types.batch_create_params.BatchCreateParams")
    metadata = body.get("metadata") or {}
    too_long = len(metadata) > 16 or any(len(key) > 64 or len(value) > 512 for key, value in metadata.items())
    refuse_if(too_long, "Invalid 'metadata': at most 16 keys of 64 characters, with values of 512.", "metadata")
    about, content = _file(service, body["input_file_id"])
    refuse_if(about["purpose"] != "batch", "The input file must have the purpose 'batch'.", "input_file_id")
    requests, errors = _read(content, body["endpoint"])
    service.refusals += [error["message"] for error in errors]
    details = {key: body.get(key) for key in ("endpoint", "input_file_id", "completion_window", "metadata")}
    details |= {"created_at": int(time.time()), "errors": {"object": "list", "data": errors} if errors else None}
    path = next(path for path in service.provider.models if path.endswith(body["endpoint"].removeprefix("/v1")))
    return service.create_batch("batch", path, requests, details, _validating)


def _validating(service, batch):
    counts = {"total": 0, "completed": 0, "failed": 0}
    return _describe(service, batch) | {"status": "validating", "errors": None, "request_counts": counts}


def _line(custom_id, result):
    line = {"id": f"batch_req_{custom_id}", "custom_id": custom_id, "response": None, "error": None}
    if isinstance(result, Raw):
        line["response"] = {"status_code": result.status, "request_id": "req_1", "body": result.body}
    else:
        line["error"] = {"code": f"batch_{result}", "message": f"This request was not executed: the batch {result}."}
    return json.dumps(line, ensure_ascii=False) + "\n"


def _describe(service, batch):
    about = {"id": batch.id, "object": "batch", **batch.details}
    results = batch.results or {}
    good = {key for key, result in results.items() if isinstance(result, Raw) and result.status == 200}
    for kind, keys in (("output", good), ("error", results.keys() - good)):
        file_id = about[f"{kind}_file_id"] = f"file-{batch.id}-{kind}" if keys else None
        if keys and file_id not in service.files:
            content = "".join(_line(key, result) for key, result in results.items() if key in keys).encode()
            _store(service, f"{batch.id}_{kind}.jsonl", "batch_output", content, file_id)
    status = next((result for result in results.values() if isinstance(result, str)), "completed")
    about["status"] = "failed" if about["errors"] else "in_progress" if batch.results is None else status
    about["request_counts"] = {"total": len(batch.requests), "completed": len(good), "failed": len(results) - len(good)}
    return checked(about, "openai.types.Batch")


def _list(service, call):
    batches, more = service.page(call.query.get("limit", 20), 100, call.query.get("after"))
    first, last = (batches[0].id, batches[-1].id) if batches else (None, None)
    data = [_describe(service, batch) for batch in batches]
    return {"object": "list", "data": data, "first_id": first, "last_id": last, "has_more": more}


def _cancel(service, call, batch_id):
    with service.lock:
        batch = service.batch(batch_id)
        refuse_if(batch.results is not None, "Cannot cancel a batch that has ended.", status=409)
        about = _describe(service, batch) | {"status": "cancelling"}
        batch.results = dict.fromkeys(batch.requests, "cancelled")
    return about


ROUTES = {
    "POST /files": _upload,
    "GET /files/([^/]+)": lambda service, call, file_id: _file(service, file_id)[0],
    "GET /files/([^/]+)/content": lambda service, call, file_id: Raw(
        200, _file(service, file_id)[1].decode(), {"Content-Type": "application/octet-stream"}
    ),
    "DELETE /files/([^/]+)": _delete,
    "POST /batches": _create,
    "GET /batches": _list,
    "GET /batches/([^/]+)": lambda service, call, batch_id: _describe(service, service.batch(batch_id)),
    "POST /batches/([^/]+)/cancel": _cancel,
}
