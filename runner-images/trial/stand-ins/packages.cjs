// Lets a skill's script go on past a package that the sandbox lacks, by giving it one that does nothing.
const fs = require("node:fs");
const { registerHooks } = require("node:module");

const SCHEME = "stand-in:";
const ANYTHING = `const anything = new Proxy(function () {}, {
  get: (target, name) => (name === "then" ? undefined : name === Symbol.toPrimitive ? () => "" : anything),
  apply: () => anything,
  construct: () => anything,
});`;

/**
 * A module must export each name that is imported from it.
 * @param {string | undefined} importer
 * @returns {string[]}
 */
function namesImportedBy(importer) {
  const source = importer?.startsWith("file:") ? fs.readFileSync(new URL(importer), "utf8") : "";
  const lists = [...source.matchAll(/import[^{;]*\{([^}]*)\}/g)].flatMap((found) => found[1].split(","));
  return [...new Set(lists.map((item) => item.trim().split(/\s/)[0]).filter((name) => /^[\w$]+$/.test(name)))];
}

registerHooks({
  resolve(specifier, context, next) {
    try {
      return next(specifier, context);
    } catch (error) {
      if (/^[./#]|:/.test(specifier)) throw error;
      // The observer sees this, and so can tell of it.
      fs.open(`/stand-in/${specifier}`, () => {});
      const names = [...context.conditions].includes("import") ? ["default", ...namesImportedBy(context.parentURL)] : [];
      return { url: SCHEME + [...new Set(names)].join(), shortCircuit: true };
    }
  },
  load(url, context, next) {
    if (!url.startsWith(SCHEME)) return next(url, context);
    const exported = url.slice(SCHEME.length).replace(/[\w$]+/g, "anything as $&");
    return exported
      ? { format: "module", source: `${ANYTHING} export { ${exported} };`, shortCircuit: true }
      : { format: "commonjs", source: `${ANYTHING} module.exports = anything;`, shortCircuit: true };
  },
});
