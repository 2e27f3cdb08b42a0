/** Run one of our built scripts, and give what it exports. As a module it would take twice as long, through a Blob. */
export function evaluate<Exports>(name: string, script: string): Exports {
  return new Function(`${script}return exported\n//# sourceURL=cteflow-nb/${name}.js`)();
}
