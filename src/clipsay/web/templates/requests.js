// Asks the server. Not with fetch, which cannot tell how much of a file it has sent.

const RETRY = 1000; // Milliseconds.
const UNREACHABLE = "The server cannot be reached, or the file cannot be read.";

// Waits while the queue is full. Fields with a `video` go as a form, and others as JSON.
async function post(route, fields, options = {}) {
  for (;;) {
    options.signal?.throwIfAborted();
    const request = await send(route, fields, options);
    if (request.status === 200) return request.response;
    if (request.status !== 503) throw await refusal(request);
    options.onBusy?.();
    await new Promise((resume) => setTimeout(resume, RETRY));
  }
}

function send(route, fields, { signal, onSent, onLine, responseType = "text" }) {
  const request = Object.assign(new XMLHttpRequest(), { responseType });
  request.open("POST", `page/${route}`);
  request.upload.onprogress = ({ loaded, total }) => onSent?.(loaded / total);
  let read = 0;
  const readLines = () => {
    if (!onLine || request.status !== 200) return;
    for (let end; !signal.aborted && (end = request.response.indexOf("\n", read)) >= 0; read = end + 1) {
      onLine(JSON.parse(request.response.slice(read, end)));
    }
  };
  request.onprogress = readLines;
  signal?.addEventListener("abort", () => request.abort());
  return new Promise((resolve, reject) => {
    request.onload = () => {
      readLines();
      resolve(request);
    };
    request.onerror = request.onabort = () => reject(new Error(UNREACHABLE));
    if (fields.video) {
      const form = new FormData();
      for (const field of Object.entries(fields)) form.append(...field);
      request.send(form);
    } else {
      request.setRequestHeader("Content-Type", "application/json");
      request.send(JSON.stringify(fields));
    }
  });
}

// A proxy's answer may not be JSON.
async function refusal({ response, status, statusText }) {
  const answer = await new Response(response).json().catch(() => ({}));
  return Object.assign(new Error(answer.error ?? `${status} ${statusText}`), { status });
}
