// Shows the person what Condensate's plugin says in OpenCode 2's server. Version 1 does not load it.
export default {
  id: "condensate-tui",
  setup: ({ data, ui }) => data.on("rpc.condensate.line", (event) => ui.toast.show(event.data)),
}
