// A prebuilt JupyterLab extension, for one run of `cteflow design`. It opens the notebook, and runs the cell that the
// command wrote: that one alone, and only while its text is the same.
const plugin = {
  id: "cteflow-design:open",
  autoStart: true,
  activate(app) {
    const { path, source } = LAUNCH;
    app.restored.then(async () => {
      const panel = await app.commands.execute("docmanager:open", { path, factory: "Notebook" });
      await Promise.all([panel.context.ready, panel.sessionContext.ready]);
      const at = panel.content.widgets.findIndex((cell) => cell.model.sharedModel.getSource() === source);
      if (at < 0) return;
      app.shell.collapseLeft();
      app.shell.activateById(panel.id);
      panel.content.deselectAll();
      panel.content.activeCellIndex = at;
      await app.commands.execute("notebook:run-cell");
    });
  },
};
window._JUPYTERLAB ??= {};
window._JUPYTERLAB["cteflow-design"] = { init() {}, get: async () => () => ({ __esModule: true, default: plugin }) };
