import js from "@eslint/js";
import stylistic from "@stylistic/eslint-plugin";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: {sourceType: "script", globals: globals.browser},
    plugins: {stylistic},
    rules: {
      "eqeqeq": "error",
      "max-lines-per-function": ["error", 60],
      "no-eval": "error",
      "no-restricted-properties": ["error", {property: "innerHTML"}, {property: "outerHTML"},
        {property: "insertAdjacentHTML"}, {object: "document", property: "write"}],
      "no-var": "error",
      "prefer-const": "error",
      "stylistic/max-len": ["error", 100],
      "stylistic/semi": "error",
    },
  },
];
