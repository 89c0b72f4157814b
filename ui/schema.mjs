// Writes src/api/schema.ts, the TypeScript types of docs/openapi.json. Only the type checker needs that file, so
// `npm run lint` makes it, and it is not committed.
import fs from 'node:fs';
import { URL } from 'node:url';
import openapiTS, { astToString } from 'openapi-typescript';
import ts from 'typescript';

// The generated types are members of one interface, where a type cannot refer to itself through an array.
const JSON_VALUE = 'type JsonValue = string | number | boolean | null | JsonValue[] | { [key: string]: JsonValue };';

const types = await openapiTS(new URL('../docs/openapi.json', import.meta.url), {
  defaultNonNullable: false,
  inject: JSON_VALUE,
  transform: (_, { path }) =>
    path === '#/components/schemas/Value' ? ts.factory.createTypeReferenceNode('JsonValue') : undefined,
});
fs.writeFileSync(new URL('src/api/schema.ts', import.meta.url), astToString(types));
