// Light or dark: as the system has it, until the user chooses.

export function setUpTheme() {
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const current = () => localStorage.getItem("qgp-theme") ?? (system.matches ? "dark" : "light");
  const other = () => (current() === "dark" ? "light" : "dark");
  function apply() {
    document.documentElement.dataset.theme = current();
    button.textContent = other() === "dark" ? "Dark" : "Light";
    button.ariaLabel = `Switch to the ${other()} theme`;
  }
  button.onclick = () => {
    localStorage.setItem("qgp-theme", other());
    apply();
  };
  system.onchange = apply;
  apply();
}
