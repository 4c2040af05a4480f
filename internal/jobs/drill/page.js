
// The browser itself follows a link to a drill or a message, so that the address names it and Back returns.
document.getElementById("drills").addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link && !readAddress(link.hash).anchor) event.stopPropagation();
});
