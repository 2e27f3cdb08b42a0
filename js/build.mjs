// Builds the committed bundle and its licence notices. With --check, fails if the committed files differ.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const folder = "../cteflow_nb/designer/static";
const common = { outdir: folder, bundle: true, minify: true, target: "es2022", write: false, metafile: true };
const script = { format: "iife", globalName: "exported" };
const built = (entry, out, options) => build({ ...common, entryPoints: [{ in: `src/${entry}`, out }], ...options });

const editor = await built("forms/codemirror.ts", "editor", script);
const designer = await built("start.ts", "designer", {
  ...script,
  define: { EDITOR: JSON.stringify(editor.outputFiles[0].text) },
  banner: { js: "/*! The notices of the libraries in this file are in LICENSES.txt beside it. */" },
});
const define = { BUNDLE: JSON.stringify(designer.outputFiles[0].hash) };
const loader = await built("index.ts", "widget", { format: "esm", define });
const outputFiles = [designer, loader, await built("styles/index.css", "widget")].flatMap((one) => one.outputFiles);

const inputs = [editor, designer].flatMap(({ metafile }) => Object.keys(metafile.inputs));
const packages = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const notices = [...packages].sort().map((root) => {
  const { name, version } = JSON.parse(readFileSync(`${root}/package.json`, "utf8"));
  const licence = readdirSync(root).find((file) => /^licen[cs]e/i.test(file));
  return `${name} ${version}\n\n${readFileSync(`${root}/${licence}`, "utf8").trim()}\n`;
});

const files = [...outputFiles, { path: `${folder}/LICENSES.txt`, text: notices.join(`\n${"-".repeat(80)}\n\n`) }];
for (const { path, text } of files) {
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (readFileSync(path, "utf8") !== text) {
    console.error(`${path} is not what js/src builds. Run "make bundle" and commit the result.`);
    process.exitCode = 1;
  }
}
