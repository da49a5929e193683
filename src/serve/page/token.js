// Trading the token for a cookie.

const TOKEN_PATIENCE_MS = 5000;

const sendToken = (token) => ask(`healthz?token=${encodeURIComponent(token)}`, TOKEN_PATIENCE_MS);

/** The service never sees what follows a `#` in a pasted token, but the page does. */
async function useTokenInAddress() {
  const pasted = location.href.match(/^[^?#]*\?token=(.*)/)?.[1];
  if (location.search) history.replaceState(null, "", location.origin + location.pathname);
  if (!pasted || !/[#%]/.test(pasted)) return;
  // The browser has escaped these few.
  await sendToken(pasted.replace(/%(22|27|3C|3E|60)/g, decodeURIComponent));
}

function offerTokenForm(onAccepted) {
  const form = find("#token");
  form.onsubmit = async (event) => {
    event.preventDefault();
    write(find("output", form), "");
    const answer = await sendToken(form.token.value.trim());
    if (answer?.ok) {
      form.reset();
      return onAccepted();
    }
    const isWrong = answer?.status === 401;
    write(find("output", form), isWrong ? "That is not the token." : "The service does not answer.");
  };
}
