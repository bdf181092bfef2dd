// Added by `condensate connect`; `--remove` takes it out again.
// Shows the person what Condensate's plugin says in OpenCode 2's server. Version 1 does not load it.
export default {
  id: "condensate-tui",
  setup: ({ data, ui }) => data.on("rpc.condensate.line", (event) => ui.toast.show(event.data)),
}
// End of what `condensate connect` added.
