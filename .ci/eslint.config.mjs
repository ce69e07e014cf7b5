import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-eval": "error", "no-implied-eval": "error", "no-new-func": "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["core/export/page/**", "core/internal/site/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["core/export/page/**", "core/internal/site/**"], languageOptions: { globals: globals.node } },
];
