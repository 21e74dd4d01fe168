// What the scripts here use of their packages, which only the sandbox's image installs.

declare module '@hono/node-server' {
  type Options = { fetch(request: Request): Promise<Response>; hostname: string; port: number; overrideGlobalObjects: boolean };
  export function serve(options: Options): void;
}

declare module '@supabase/lite' {
  export class App {
    constructor(config: { connection: object; api: object; auth: object });
    fetch(request: Request): Promise<Response>;
  }
}

declare module '@supabase/lite/postgres' {
  export function createPostgresConnection(config: { url: string; postgresOptions: object }): { rlsState: string };
}

declare module 'jose' {
  export function decodeJwt(token: string): Record<string, unknown>;
  export class SignJWT {
    constructor(claims: Record<string, unknown>);
    setProtectedHeader(header: { alg: string; typ: string }): this;
    sign(key: Uint8Array): Promise<string>;
  }
}

declare module 'postgres' {
  type Database = { unsafe(text: string, values: unknown[]): Promise<Record<string, unknown>[]>; end(): Promise<void> };
  export default function postgres(url: string, options: object): Database;
}
