import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import ts from 'typescript-eslint';

const MARKUP = '/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/';

export default [
  { ignores: ['src/api/schema.ts'] },
  js.configs.recommended,
  ...ts.configs.strict,
  {
    plugins: { 'react-hooks': hooks },
    rules: {
      ...hooks.configs.recommended.rules,
      eqeqeq: ['error', 'smart'],
      'no-restricted-syntax': [
        'error',
        {
          selector: `:matches(Identifier, JSXIdentifier)[name=${MARKUP}]`,
          message: 'Telemetry is text, never markup.',
        },
      ],
    },
  },
];
