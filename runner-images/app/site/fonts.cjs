// `next/font/google` downloads at build time, and the sandbox has no network.
// This points its importers at a package of the same names, whose fonts are all the browser's default.
'use strict';

const fs = require('fs');
const path = require('path');

const IMPORT = /\bimport\s*\{([^}]*)\}\s*from\s*(['"])@?next\/font\/google\2/g;
const STAND_IN = 'offline-google-fonts';

/** @param {string} folder @returns {string[]} */
function scripts(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === 'node_modules' ? [] : scripts(file);
    return entry.isFile() && /\.[cm]?[jt]sx?$/.test(entry.name) ? [file] : [];
  });
}

/** @type {Set<string>} */
const fonts = new Set();
for (const file of scripts('/work')) {
  const text = fs.readFileSync(file, 'latin1');
  const offline = text.replace(IMPORT, (statement, /** @type {string} */ list) => {
    for (const name of list.match(/\b[A-Z]\w*/g) || []) fonts.add(name);
    return statement.replace(/@?next\/font\/google/, STAND_IN);
  });
  if (offline !== text) fs.writeFileSync(file, offline, 'latin1');
}

if (fonts.size > 0) {
  const folder = path.join('/work/node_modules', STAND_IN);
  const font = "() => ({ className: '', variable: '', style: { fontFamily: 'sans-serif' } })";
  const type = '(options?: object) => { className: string; variable: string; style: { fontFamily: string } }';
  const each = (/** @type {string} */ rest) => [...fonts].map((name) => `export const ${name}${rest};\n`).join('');
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ name: STAND_IN, type: 'module', main: 'index.js' }));
  fs.writeFileSync(path.join(folder, 'index.js'), each(` = ${font}`));
  fs.writeFileSync(path.join(folder, 'index.d.ts'), each(`: ${type}`));
}
