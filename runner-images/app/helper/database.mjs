// The database behind the app, as its owner sees it: no policy applies.
import postgres from 'postgres';

/** One connection for each text, so that nothing keeps the test's process alive and no setting lingers. */
const connect = () => postgres(process.env.SUPABASE_DB_URL ?? '', { max: 1, fetch_types: false, onnotice() {} });

/**
 * Runs SQL, and gives its rows. Several statements are one transaction.
 * @param {string} text
 * @param {unknown[]} [values] for `$1`, `$2` and so on
 * @returns {Promise<Record<string, unknown>[]>}
 */
export async function sql(text, values = []) {
  const database = connect();
  try {
    return [...(await database.unsafe(text, values))];
  } finally {
    await database.end();
  }
}

/** Back to the start: what the migrations made, with Alice and Bob signed up. */
export async function reset() {
  await sql('call fixseal_app.restore(); call fixseal_app.sign_up()');
}

/** Back to what the migrations made, and then these rows, with triggers off. They include the users. @param {string} rows */
export async function seed(rows) {
  await sql(`call fixseal_app.restore(); set local session_replication_role = replica; ${rows}\n; call fixseal_app.admit()`);
}

/**
 * Whether the query's rows differ once the request has been made.
 * @template Answer
 * @param {string} query
 * @param {() => Promise<Answer>} request
 */
export async function changes(query, request) {
  const rows = async () => JSON.stringify(await sql(`select t::text from (${query}\n) t order by 1`));
  const before = await rows();
  const answer = await request();
  return { changed: before !== (await rows()), answer };
}
