// The request that a browser makes for a Next.js server action.

/** @typedef {{ workers: Record<string, unknown>, filename?: string, exportedName?: string }} Action */

/** Ids change with each build, so the app's manifest is asked. @param {string} file @param {string} name */
async function find(file, name) {
  const response = await fetch(`${process.env.APP_URL}/_next/static/server-actions.json`, { redirect: 'manual' });
  /** @type {{ node?: Record<string, Action>, edge?: Record<string, Action> }} */
  const { node, edge } = response.ok ? await response.json() : {};
  // Which folder the manifest's paths start from depends on the bundler.
  const isFile = (/** @type {string} */ other) => `/${other}`.endsWith(`/${file}`) || `/${file}`.endsWith(`/${other}`);
  const found = Object.entries({ ...node, ...edge }).find(([, it]) => it.exportedName === name && isFile(it.filename ?? ''));
  if (found) return found;
  throw new Error(`The app lists no server action ${name} in ${file}. A page must use it, on Next.js 15.5 or later`);
}

/** `app/(shop)/orders/[id]/page` gives `/orders/1`. @param {string} worker */
function pageOf(worker) {
  const folders = worker.split('/').slice(1, -1).filter((name) => !/^[(@]/.test(name));
  return `/${folders.map((name) => (name.startsWith('[') ? '1' : name)).join('/')}`;
}

/** In React's encoding: strings that start with `$` are references, and `$K1` is the form whose fields start `1_`. @param {unknown[]} values */
function encode(values) {
  const parts = new FormData();
  let forms = 0;
  const root = JSON.stringify(values, (_, value) => {
    if (typeof value === 'string' && value.startsWith('$')) return `$${value}`;
    if (!value?.$form) return value;
    forms += 1;
    for (const [name, text] of Object.entries(value.$form)) parts.set(`${forms}_${name}`, String(text));
    return `$K${forms}`;
  });
  parts.set('0', root);
  return forms > 0 ? parts : root;
}

/** @param {string} file @param {string} name @param {unknown[]} values */
export async function actionRequest(file, name, values) {
  const [id, { workers }] = await find(file, name);
  const headers = { 'next-action': id, accept: 'text/x-component' };
  return { page: pageOf(Object.keys(workers)[0] ?? ''), headers, body: encode(values) };
}
