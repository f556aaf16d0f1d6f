// Starts the page. Whatever needs the server is imported late, so that a failure can be shown.

import { byId } from "./dom.js";

function showTab(chosen) {
  for (const tab of document.querySelectorAll("[role=tab]")) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}

function startTabs() {
  const tabs = [byId("one-tab"), byId("many-tab")];
  tabs.forEach((tab, i) => {
    tab.onclick = () => showTab(tab);
    tab.onkeydown = ({ key }) => {
      const next = { ArrowLeft: 1 - i, ArrowRight: 1 - i, Home: 0, End: 1 }[key];
      tabs[next]?.click();
      tabs[next]?.focus();
    };
  });
  showTab(tabs[0]);
}

async function start() {
  const { onLanguage, setLanguage } = await import("./words.js");
  const { drawAbout } = await import("./about.js");
  const { explain } = await import("./patient.js");
  const { startTables } = await import("./tables.js");
  onLanguage(drawAbout);
  startTabs();
  startTables(async (values, patient) => {
    showTab(byId("one-tab"));
    await explain(values, patient);
    byId("result").focus();
  });
  for (const choice of document.querySelectorAll("[data-language]")) {
    choice.onclick = () => {
      setLanguage(choice.dataset.language);
      history.replaceState(null, "", `?lang=${choice.dataset.language}`);
    };
  }
  setLanguage(new URLSearchParams(location.search).get("lang") ?? navigator.language);
  document.querySelector("main").hidden = false;
}

start().catch((error) => {
  byId("failure").hidden = false;
  throw error;
});
