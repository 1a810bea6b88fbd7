// The three first steps as plain forms, and below them Swagger UI.

const PREVIEW_BYTES = 2000;
const PREVIEW_LINES = 6;

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// Left alone, Swagger UI carries a chosen file over into the JSON body, and back.
const clearBodyWithItsType = (system) => ({
  statePlugins: {
    oas3: {
      wrapActions: {
        setRequestContentType: (original) => (change) => {
          const { pathMethod } = change;
          system.oas3Actions.setRetainRequestBodyValueFlag({ value: false, pathMethod });
          system.oas3Actions.setRequestBodyValue({ value: undefined, pathMethod });
          return original(change);
        },
      },
    },
  },
});

function start(root, description) {
  const reference = SwaggerUIBundle({
    url: description,
    dom_id: "#reference",
    deepLinking: true,
    displayRequestDuration: true,
    plugins: [clearBodyWithItsType],
    validatorUrl: null,
  });
  const key = document.querySelector("#key input");
  const model = document.querySelector("[name=model_id]");
  const report = document.querySelector("#report a");

  function linkReport() {
    const ref = encodeURIComponent(model.value.trim());
    ref ? (report.href = `${root}/models/${ref}/report`) : report.removeAttribute("href");
  }

  // Posts the form as `curl -F` would, and shows the elements that `describe` makes of the reply.
  function onSubmit(form, path, accept, describe) {
    const output = form.querySelector("output");
    const button = form.querySelector("button");
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      button.disabled = true;
      output.replaceChildren("Working…");
      try {
        const headers = { accept, ...(key.value && { authorization: `Bearer ${key.value}` }) };
        const reply = await fetch(root + path, { method: "POST", headers, body: new FormData(form) });
        if (reply.status === 401) throw new Error("Enter a valid key above.");
        if (!reply.ok) {
          const refusal = await reply.json().catch(() => ({}));
          throw new Error(refusal.error?.message ?? `${reply.status} ${reply.statusText}`);
        }
        output.replaceChildren(...(await describe(reply)));
      } catch (error) {
        output.replaceChildren(element("p", error.message, { className: "refusal" }));
      }
      button.disabled = false;
    });
  }

  key.addEventListener("change", () => reference.preauthorizeApiKey("key", key.value));
  model.addEventListener("input", linkReport);
  linkReport();

  onSubmit(document.forms.train, "/train", "application/json", async (reply) => {
    const card = await reply.json();
    model.value = card.model_id;
    linkReport();
    const notices = card.notices.map((notice) => element("p", notice.message, { className: "notice" }));
    return [element("p", `Trained model ${card.model_id}.`), ...notices];
  });

  onSubmit(document.forms.score, "/predict", "text/csv", async (reply) => {
    const scored = await reply.blob();
    const lines = (await scored.slice(0, PREVIEW_BYTES).text()).split("\n");
    return [
      element("a", "Download scored.csv", { href: URL.createObjectURL(scored), download: "scored.csv" }),
      element("pre", lines.slice(0, PREVIEW_LINES).join("\n")),
    ];
  });
}
