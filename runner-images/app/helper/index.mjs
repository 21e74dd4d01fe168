// What an app test imports as "fixseal".
export { alice, bob, visitor } from './callers.mjs';
export { changes, reset, seed, sql } from './database.mjs';

/** The value that the app has for a key of its own, such as CRON_SECRET. @param {string} name */
export const placeholder = (name) => `placeholder-${name}`;
