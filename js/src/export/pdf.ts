// A PDF of one page that holds one lossless picture. As text it would need a font for every script in a label,
// and a library that embeds fonts is half the size of this bundle.

const POINTS_A_PIXEL = 0.75;
const LONGEST_PAGE = 14_400;

async function deflatedColours(canvas: HTMLCanvasElement): Promise<Blob> {
  const { data } = (canvas.getContext("2d") as CanvasRenderingContext2D).getImageData(
    0,
    0,
    canvas.width,
    canvas.height,
  );
  let kept = 0;
  for (let at = 0; at < data.length; at++) if (at % 4 !== 3) data[kept++] = data[at] as number;
  return new Response(new Blob([data.subarray(0, kept)]).stream().pipeThrough(new CompressionStream("deflate"))).blob();
}

/** `w` and `h` are the picture's size in CSS pixels. */
export async function pdf(canvas: HTMLCanvasElement, w: number, h: number): Promise<Blob> {
  const scale = Math.min(POINTS_A_PIXEL, LONGEST_PAGE / Math.max(w, h));
  const [width, height] = [(w * scale).toFixed(2), (h * scale).toFixed(2)];
  const stream = (keys: string, content: Blob) => [
    `<< ${keys} /Length ${content.size} >>\nstream\n`,
    content,
    "\nendstream",
  ];
  const picture = `/Type /XObject /Subtype /Image /Width ${canvas.width} /Height ${canvas.height}`;
  const objects = [
    ["<< /Type /Catalog /Pages 2 0 R >>"],
    ["<< /Type /Pages /Kids [3 0 R] /Count 1 >>"],
    [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 ${width} ${height}] /Contents 4 0 R`,
      " /Resources << /XObject << /Flow 5 0 R >> >> >>",
    ],
    stream("", new Blob([`${width} 0 0 ${height} 0 0 cm /Flow Do`])),
    stream(`${picture} /ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /FlateDecode`, await deflatedColours(canvas)),
  ];
  let [file, table] = [new Blob(["%PDF-1.4\n"]), "0000000000 65535 f \n"];
  objects.forEach((parts, at) => {
    table += `${String(file.size).padStart(10, "0")} 00000 n \n`;
    file = new Blob([file, `${at + 1} 0 obj\n`, ...parts, "\nendobj\n"]);
  });
  const size = objects.length + 1;
  const end = `xref\n0 ${size}\n${table}trailer\n<< /Size ${size} /Root 1 0 R >>\nstartxref\n${file.size}\n%%EOF\n`;
  return new Blob([file, end]);
}
