// Builds the committed bundle and its licence notices. With --check, fails if the committed files differ.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const folder = "../cteflow_nb/designer/static";
const common = { outdir: folder, bundle: true, minify: true, format: "esm", target: "es2022", write: false };
const { outputFiles, metafile } = await build({
  ...common,
  entryPoints: [
    { in: "src/start.ts", out: "designer" },
    { in: "src/styles/index.css", out: "widget" },
  ],
  banner: { js: "/*! The notices of the libraries in this file are in LICENSES.txt beside it. */" },
  metafile: true,
});
const define = { BUNDLE: JSON.stringify(outputFiles.find(({ path }) => path.endsWith(".js")).hash) };
outputFiles.push(
  ...(await build({ ...common, define, entryPoints: [{ in: "src/index.ts", out: "widget" }] })).outputFiles,
);

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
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
