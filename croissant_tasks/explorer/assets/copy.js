// Gives each command a button that copies it, where the browser allows that.
for (const block of navigator.clipboard ? document.querySelectorAll(".code") : []) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
  button.addEventListener("click", () => {
    navigator.clipboard.writeText(block.querySelector("pre").textContent).then(
      () => (button.textContent = "Copied"),
      () => (button.textContent = "Not allowed"),
    );
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  block.append(button);
}
