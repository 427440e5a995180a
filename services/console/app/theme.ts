import { type CSSVariablesResolver, createTheme } from "@mantine/core";

export const theme = createTheme({
  primaryColor: "verdigris",
  primaryShade: { light: 8, dark: 7 },
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  headings: { fontWeight: "600" },
  colors: {
    verdigris: [
      "#ecf8f5",
      "#d5efe9",
      "#a9ded3",
      "#7accbb",
      "#54bca7",
      "#35a48f",
      "#1f8b78",
      "#147a6b",
      "#0f6b5f",
      "#0b5149",
    ],
    dark: [
      "#e4e7e6",
      "#c3c8c7",
      "#a3aaa8",
      "#6b7371",
      "#3b4240",
      "#2e3433",
      "#252a29",
      "#1a1e1d",
      "#151817",
      "#0f1211",
    ],
  },
  components: {
    Modal: { defaultProps: { closeButtonProps: { "aria-label": "Close" } } },
    Drawer: { defaultProps: { closeButtonProps: { "aria-label": "Close" } } },
  },
});

const readable = {
  red: "#a61e1e",
  green: "#1c6b2e",
  yellow: "#7a4d00",
  orange: "#9a3a00",
  blue: "#14538f",
  gray: "#454c52",
  grape: "#7b2491",
};

/** The library's own greys and tints have too little contrast for small text. */
export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#575f65",
    "--mantine-color-placeholder": "#667077",
    "--mantine-color-error": readable.red,
    "--surface": "#f6f7f6",
    ...Object.fromEntries(
      Object.entries(readable).flatMap(([name, value]) =>
        ["light-color", "text", "outline", "filled"].map((use) => [`--mantine-color-${name}-${use}`, value]),
      ),
    ),
  },
  dark: { "--mantine-color-placeholder": "#98a09e", "--mantine-color-error": "#ff9b9b", "--surface": "#151817" },
});
